"""Schedulers: they run the jobs that views ask for, behind `pages.model.jobs.Scheduler`."""
