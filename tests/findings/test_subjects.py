import pytest

from agentgate import UsageError
from agentgate.findings import (
    Ledger,
    build_target,
    namespace_prefix,
    pod_suffix,
    repo_relative,
    worker_suffix,
    workspace_prefix,
)

FILES = [build_target(), repo_relative("/srv/repo"), workspace_prefix("packages", "packages/web")]
SERVICES = [namespace_prefix("prod", "prod-eu"), pod_suffix(), worker_suffix()]


def key(subject, normalisers, **more):
    ledger = Ledger(normalisers=normalisers)
    return ledger.record(source="s", subject=subject, observation="o", severity="low", **more).subject_key


@pytest.mark.parametrize(
    "subject",
    [
        "shop/cart.py",
        "`./shop//cart.py`",
        "shop\\cart.py",
        "/srv/repo/shop/cart.py:12:5",
        "file:///srv/repo/shop/cart.py#L3-L9",
        "shop/cart.py::TestCart::test_total[a/b]",
        "shop/cart.py(12,5)",
        "packages/web/shop/cart.py",
        "/srv/repo/packages/shop/cart.py",
        "//shop:cart.py",
        "@//packages/web/shop:cart.py",
    ],
)
def test_one_file_by_many_names(subject):
    assert key(subject, FILES) == "shop/cart.py"


@pytest.mark.parametrize("subject", ["/srv/repo-old/cart.py", "packages2/cart.py", "../cart.py", "@vendor//shop:cart"])
def test_other_files_stay_apart(subject):
    assert key(subject, FILES) == subject.replace("//", "/")


def test_a_windows_root_and_a_default_target():
    assert key("c:\\Repo\\shop\\cart.py:3", [repo_relative("C:\\repo")]) == "shop/cart.py"
    assert key("//shop/cart:cart", FILES) == key("//shop/cart", FILES) == "shop/cart"


@pytest.mark.parametrize(
    "subject",
    [
        " Checkout ",
        "prod/checkout",
        "PROD.checkout",
        "prod-eu-checkout",
        "checkout-7d9f8b6c5d-x2x4q",
        "checkout-x2x4q",
        "checkout-0",
        "checkout_worker_3",
        "prod/checkout-worker-7d9f8b6c5d-x2x4q",
    ],
)
def test_one_service_by_many_names(subject):
    assert key(subject, SERVICES) == "checkout"


@pytest.mark.parametrize(
    "subject",
    ["checkout-proxy", "order-history-store", "staging/checkout", "products", "coworker", "checkout-v2", "prod/"],
)
def test_other_services_stay_apart(subject):
    assert key(subject, SERVICES) == subject


def test_any_namespace_and_other_roles():
    assert key("staging/checkout-consumer", [namespace_prefix(), worker_suffix("consumer")]) == "checkout"


def test_an_override_is_not_normalised_and_corroborates():
    assert key("anything", SERVICES, subject_key="checkout-0") == "checkout-0"
    ledger = Ledger(normalisers=SERVICES)
    ledger.record(source="metrics", subject="prod/checkout", observation="o", severity="high")
    ledger.record(source="logs", subject="legacy-basket", subject_key="Checkout", observation="o", severity="low")
    assert ledger.grade()[0].corroborated_by == ("F2",)


def test_misuse_is_named():
    with pytest.raises(UsageError, match="string of its own"):
        workspace_prefix(["packages"])
    with pytest.raises(UsageError, match="must return a string"):
        key("checkout", [lambda subject: None])
