import io

import openpyxl
import pytest


@pytest.fixture
def create_workbook():
    """Return a function that saves `{sheet name: rows}` as .xlsx bytes."""

    def create(sheets, active=0):
        workbook, file = openpyxl.Workbook(), io.BytesIO()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.active = active
        workbook.save(file)
        return file.getvalue()

    return create
