import numpy as np
import pytest
from scipy import stats

from nngp_core.finite import sample_attention
from pages.views.catalog import PAGES
from tests.support.session import Client
from tests.support.views import SCHEDULER, check_snippet, get_mark, get_readout, run_snippet

CONVOLUTION = "architecture?tab=convolution&depth=1"


@pytest.mark.parametrize(
    ("query", "depth"), [("addition=both", 16), ("addition=norm&activation=tanh", 5), ("", 0)]
)
def test_residual_snippet(show, query, depth):
    view = show(f"architecture?depth={depth}&{query}")
    check_snippet(view, kernels=f"modern, layer {depth}", correlation="modern", variance="modern")


@pytest.mark.parametrize(
    ("query", "blocks", "has_connection"),
    [
        ("addition=both", ["layer norm", "ReLU", "linear", "× α", "+"], True),
        ("addition=residual&activation=tanh", ["tanh", "linear", "× α", "+"], True),
        ("addition=norm", ["layer norm", "ReLU", "linear"], False),
    ],
)
def test_diagram_follows_the_controls(show, query, blocks, has_connection):
    view = show(f"architecture?depth=2&{query}")
    assert get_mark(view, "kernels", "block names").text == blocks  # the last row is the modern one
    assert ("residual connection" in [m.name for m in view.figures[0].marks]) == has_connection


def test_diagram_description(show):
    description = show("architecture?depth=2&residual_scale=0.75").figures[0].description
    assert "α = 0.75: layer norm, then ReLU, then linear, then × α, then added" in description


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "finds unrelated inputs **almost the same** (correlation 0.93)"),
        ("", "finds them **distinct** (correlation 0.18)"),
        ("addition=norm", "finds them **almost the same**"),
    ],
)
def test_residual_answer(show, query, expected):
    assert expected in show(f"architecture?{query}").answer


def test_linear_residual_variance(show):
    """Each layer multiplies the variance by σ_w² when plain, and by 1 + α²σ_w² with a residual."""
    view = show(
        "architecture?activation=linear&sigma_b=0&depth=3&addition=residual&residual_scale=0.5"
    )
    assert get_readout(view, "Output variance, plain").value == pytest.approx(256)
    assert get_readout(view, "Output variance, modern").value == pytest.approx(32)


def test_layer_norm_variance(show):
    variance = get_mark(show("architecture?addition=norm"), "variance", "modern").y
    np.testing.assert_allclose(variance[1:], 2.0**2 / 2 + 0.3**2)


@pytest.mark.parametrize("name", ["plain", "modern"])
def test_finite_networks_match_kernel(show, name):
    view = show("architecture")
    limit, finite = (get_mark(view, "correlation", n).y for n in (name, f"{name}, finite"))
    np.testing.assert_allclose(finite, limit, atol=3 / np.sqrt(500 * 10))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("addition=both", []),
        ("addition=norm", ["residual_scale"]),
        ("depth=0", ["addition", "residual_scale"]),
    ],
)
def test_hidden_controls(show, query, expected):
    assert [s.name for s in show(f"architecture?{query}").hidden_controls] == expected


def test_convolution_snippet(show):
    view = show(f"{CONVOLUTION}&shift=-3")
    check_snippet(view, digit=None, diagram=None, similarity="pooled", accuracy="pooled")
    # The figure adds a faint unshifted copy.
    digit, drawn = run_snippet(view.code)["digit"], get_mark(view, "digit", "pixels").z[::-1]
    np.testing.assert_array_equal(drawn > 128, digit > 128)


def test_zero_shift_answer(show):
    assert show(f"{CONVOLUTION}&shift=0").answer.count("**1.00**") == 3


def test_undefined_similarity_answer(show):
    answer = show("architecture?tab=convolution&depth=0").answer
    assert answer.startswith("Here no pooled network tells any two digits apart")


@pytest.mark.parametrize(
    ("tab", "expected"),
    [
        ("residual", "The plain dense network is exploding."),
        ("convolution", "The plain dense network is near-critical."),
    ],
)
def test_tools_name_the_network_of_the_regime(tab, expected):
    assert expected in Client(PAGES, f"architecture?tab={tab}", SCHEDULER).get_text("tools")


@pytest.mark.slow
def test_attention_tools_have_no_regime():
    tools = Client(PAGES, "architecture?tab=attention", SCHEDULER).get_text("tools")
    assert tools == "ResetPin for comparison"


@pytest.mark.slow
def test_attention_snippet(show):
    view = show("architecture?tab=attention&heads=3")
    check_snippet(
        view, diagram=None, outputs="attention layers", weights="weight", kurtosis="excess kurtosis"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "verdict"),
    [("heads=1", "Not yet"), ("heads=32", "Nearly"), ("sigma_w=0.5", "Nearly")],
)
def test_attention_verdict(show, query, verdict):
    assert show(f"architecture?tab=attention&{query}").answer.startswith(verdict)


@pytest.mark.slow
def test_attention_verdict_follows_quoted_share(show):
    views = [show(f"architecture?tab=attention&heads={heads}") for heads in range(1, 33)]
    shares = [float(view.answer.split("**")[1].removesuffix("%")) for view in views]
    assert shares == sorted(shares, reverse=True)
    assert [view.answer.startswith("Nearly") for view in views] == [s <= 0.4 for s in shares]
    # The Edgeworth series gives the share as 0.27% + 0.665% × the excess kurtosis.
    kurtosis = get_mark(views[-1], "kurtosis", "current").y
    assert shares[-1] == pytest.approx(0.27 + 0.665 * kurtosis, abs=0.01)


@pytest.mark.slow
def test_kurtosis_inverse_in_heads(show):
    curve = get_mark(show("architecture?tab=attention"), "kurtosis", "excess kurtosis")
    variances = sample_attention(48**0.5 * np.eye(48), count=10_000).variances
    standard_error = ((stats.kurtosis(variances) + 2) / len(variances)) ** 0.5  # relative
    np.testing.assert_allclose(curve.x * curve.y, curve.y[0], rtol=4 * standard_error)
