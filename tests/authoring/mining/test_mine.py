"""Commits that are really run."""

import json

import pytest

from agentcompat.common.files import cache_folder
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from tests.support import fairness
from tests.support.cluster import DaskCluster
from tests.support.mining import PYTEST, check, fails_on_run, feature, function
from tests.support.toolchains import toolchains, warm_go_cache  # noqa: F401


@pytest.mark.slow
def test_a_mined_task_passes_its_audit_and_tells_agents_apart(shop):
    shop.configure(PYTEST)
    shop.commit(
        "Start on tax",
        {
            "tests/test_old.py": "import gone\n",
            "tests/test_free.py": check("price"),
            "AGENTS.md": "Old advice\n",
            ".gitignore": "__pycache__\n",
        },
    )
    start = shop.git("rev-parse", "HEAD")
    skipped = "def test_on_windows():\n    import pytest\n    pytest.skip('not here')\n"
    answer = shop.commit(
        "Raise the price and add tax (#7)\n\nSigned-off-by: tests <tests@agentcompat.example>",
        {
            "price.py": function("price", 2) + function("tax"),
            "tests/test_price.py": check("price", value=2) + check("tax", "price") + skipped,
            "tests/test_free.py": None,
            "CHANGES.md": "## 2.0\n\n- Prices go up\n  by two. #7\n",
        },
    )
    shop.commit("Advise", {"AGENTS.md": "Today's advice\n"})

    done = shop.mine()

    task = shop.tasks()["raise-the-price-and-add-tax"]
    assert task["commit"] == start
    assert task["prompt"] == (
        "Raise the price and add tax\n\nPrices go up by two.\n\n"
        "For example, this should pass:\n\n"
        "```\ndef test(self):\n  from price import price\n  assert price(0) == 2\n```\n\n"
        "The change will be tested through these names:\n- `def tax(amount)` in price.py\n"
    )
    assert task["acceptance"]["command"] == f"{PYTEST} tests/test_price.py"
    assert task["editable_tests"] == ["tests/test_free.py", "tests/test_price.py"]
    assert task["verification"]["known_failures"] == [
        "tests/test_free.py::Price::test",
        "tests/test_old.py",
        "tests/test_price.py::test_on_windows",
    ]
    assert task["metadata"]["mined_from"] == answer
    assert "2  does not change both code and tests" in done.out
    assert shop.call("audit", "--repeats", 2).status == 0

    solve = f"grep -q Today AGENTS.md && cat > price.py <<'END'\n{function('price', 2) + function('tax')}END"
    agents = {
        "right": {"command": ["sh", "-c", solve]},
        "idle": {"command": ["sh", "-c", "echo '#' >> price.py"]},
    }
    shop.configure(PYTEST, agents=agents, candidates=list(agents))
    assert shop.call("run", "--json-output", "run.json").status == 1
    trials = json.loads((shop.folder / "run.json").read_text())["trials"]
    assert {trial["agent"]: trial["outcome"] for trial in trials} == {
        "right": "PASS",
        "idle": "CONTRACT_FAIL",
    }


@pytest.mark.slow
def test_commits_that_prove_nothing_are_dropped_and_not_run_again(shop, tmp_path):
    runs = tmp_path / "runs"
    shop.commit(
        "Tidy the price", {"price.py": function("price") + "#\n", "tests/test_again.py": check("price")}
    )
    shop.commit("Half of the tax", {"tax.py": function("tax", 5), "tests/test_tax.py": check("tax")})
    broken = check("fee") + "  def test_more(self):\n    assert False\n"
    shop.commit("Half of the fee", {"fee.py": function("fee"), "tests/test_fee.py": broken})
    flaky = check("tip") + fails_on_run(3, runs)
    shop.commit("Add a tip at times", {"tip.py": function("tip"), "tests/test_tip.py": flaky})

    done = shop.mine("--sandbox", "none")

    assert not shop.tasks()
    assert "1  its tests pass without the change" in done.out
    assert "2  its tests fail with the change" in done.out
    assert "1  its tests are flaky" in done.out
    assert "Fee.test_more" in done.err
    counted = runs.read_text()
    assert shop.mine("--sandbox", "none").out == done.out
    assert runs.read_text() == counted


@pytest.mark.slow
def test_an_old_flaky_test_beside_the_hidden_ones_is_a_known_failure(shop, tmp_path):
    shop.configure(PYTEST)
    old = check("price") + fails_on_run(4, tmp_path / "runs")
    shop.commit("Test at times", {"tests/test_price.py": old})
    shop.commit("Add sales tax", {"tax.py": function("tax"), "tests/test_price.py": old + check("tax")})
    shop.mine("--sandbox", "none")
    assert shop.tasks()["add-sales-tax"]["verification"] == {
        "known_failures": ["tests/test_price.py::Price::test"]
    }


@pytest.mark.slow
def test_hidden_tests_that_cannot_run_alone_run_with_the_suite(shop):
    shop.configure(PYTEST)
    floor = "def pytest_sessionfinish(session):\n    if session.testscollected < 2:\n        session.exitstatus = 1\n"
    shop.commit("Set a floor", {"conftest.py": floor, "tests/test_more.py": check("price")})
    shop.commit("Add sales tax", feature("tax"))
    shop.mine()
    assert shop.tasks()["add-sales-tax"]["acceptance"]["command"] == PYTEST


def test_a_runner_that_crashes_on_old_commits_is_not_taken_for_failing_tests(shop):
    shop.commit("Pin an old runner", {"unittest.py": "raise AttributeError('__spec__')\n"})
    shop.commit("Add the fee", feature("fee"))
    shop.commit("Add the tip", feature("tip"))
    shop.commit("Upgrade the runner", {"unittest.py": None})
    shop.commit("Add sales tax", feature("tax"))
    done = shop.mine()
    assert list(shop.tasks()) == ["add-sales-tax"]
    assert "2  its test command fails without reporting a test" in done.out and "--since" in done.out
    assert "with the change and without (AttributeError: __spec__)" in done.err


def test_commits_with_the_same_dependencies_share_a_setup(shop):
    shop.configure("sh tests/run.sh", setup="echo installing")
    shop.commit(
        "Check by script",
        {"tests/test_0.sh": "\n", "tests/run.sh": "for t in tests/test_*.sh; do sh $t || exit; done\n"},
    )
    for name in ("tax", "fee", "tip"):
        if name == "tip":
            shop.commit("Depend", {"requirements.txt": "left-pad\n"})
        shop.commit(
            f"Print the {name}", {f"{name}.sh": "echo 1\n", f"tests/test_{name}.sh": f"sh {name}.sh\n"}
        )
    shop.mine()
    assert len(shop.tasks()) == 3
    assert sum(log.read_text() == "installing\n" for log in cache_folder().rglob("*.stdout")) == 2


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"test_command": "no-such-pytest/pytest"}, "cannot start"),
        ({"setup": "exit 3"}, "`setup` exited with status 3"),
        ({"test_command": []}, "set verification.test_command"),
    ],
)
def test_a_contract_that_cannot_run_tests_is_an_error(shop, settings, said):
    shop.commit("Add sales tax", feature("tax"))
    shop.configure(**settings)
    done = shop.call("mine", "--out", "tasks")
    assert done.status == 2
    assert said in done.err


@pytest.mark.heavy
@pytest.mark.usefixtures("toolchains")
@pytest.mark.parametrize(
    ("settings", "start", "change", "signature"),
    [
        (
            {"test_command": "node --test"},
            {"lib/a.js": "exports.one = () => 1\n", "test/one.js": "require('node:test')('one', () => {})\n"},
            {
                "lib/a.js": "exports.one = () => 1\nexports.twice = (n) => n * 2\n",
                "test/twice.js": "require('node:test')('twice', () => { require('../lib/a').twice(1) })\n",
            },
            "exports.twice = (n)",
        ),
        (
            {"test_command": "go test ./...", "setup": warm_go_cache},
            {"go.mod": "module shop.example/m\n\ngo 1.22\n", "sum/a.go": "package sum\n"},
            {
                "sum/a.go": "package sum\n\nfunc Twice(n int) int { return n * 2 }\n",
                "sum/a_test.go": 'package sum\n\nimport "testing"\n\nfunc TestTwice(t *testing.T) { Twice(1) }\n',
            },
            "func Twice(n int) int",
        ),
        (
            {"test_command": "cargo test --offline"},
            {
                "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
                "src/lib.rs": "\n",
            },
            {
                "src/lib.rs": "pub fn twice(n: u8) -> u8 { n * 2 }\n",
                "tests/twice.rs": "#[test]\nfn doubles() { assert_eq!(m::twice(1), 2); }\n",
            },
            "pub fn twice(n: u8) -> u8",
        ),
    ],
    ids=["node", "go", "rust"],
)
def test_other_languages(shop, settings, start, change, signature):
    shop.configure(**{key: value() if callable(value) else value for key, value in settings.items()})
    shop.commit("Start again", {"price.py": None, "tests/test_price.py": None, **start})
    shop.commit("Double a number", change)
    shop.mine("--since", "2026-03-02")
    assert f"`{signature}`" in shop.tasks()["double-a-number"]["prompt"]
    assert shop.call("audit", "--repeats", 2).status == 0


@pytest.mark.heavy
def test_mining_and_auditing_on_a_cluster(shop, tmp_path):
    kept = [shop.commit(f"Add the {name}", feature(name)) for name in ("tax", "fee")]
    shop.commit("Half of the tip", {"tip.py": function("tip", 5), "tests/test_tip.py": check("tip")})
    with DaskCluster(tmp_path / "cluster") as cluster:
        cluster.add_worker(threads=2)
        assert "1  its tests fail with the change" in shop.mine("--scheduler", cluster.address).out
        assert list(cluster.cache(0).glob("workspaces/*/dropped/*"))
        assert shop.call("audit", "--scheduler", cluster.address, "--repeats", 2).status == 0
    assert shop.sources() == sorted(kept)


@pytest.mark.heavy
@pytest.mark.usefixtures("toolchains")
def test_inline_tests_are_hidden_and_put_into_the_patchs_own_file(shop):
    def module(code, *tests):
        inside = "".join(
            f"    #[test]\n    fn {name}() {{ assert_eq!(super::{call}, 4); }}\n" for name, call in tests
        )
        return f"pub fn same(n: u8) -> u8 {{ n }}\n{code}\n#[cfg(test)]\nmod tests {{\n{inside}}}\n"

    old, twice = ("keeps", "same(4)"), "pub fn twice(n: u8) -> u8 { n %s }"
    manifest = '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'
    root = "pub mod sum;\n#[test]\nfn builds() {}\n"
    shop.configure("cargo test --offline --lib")
    start = {"Cargo.toml": manifest, "src/lib.rs": root, "src/sum.rs": module("", old)}
    shop.commit("Start again", {"price.py": None, "tests/test_price.py": None, **start})
    shop.commit("Double a number", {"src/sum.rs": module(twice % "* 2", old, ("doubles", "twice(2)"))})
    shop.mine("--since", "2026-03-02")
    task = shop.tasks()["double-a-number"]
    assert "`pub fn twice(n: u8) -> u8` in src/sum.rs" in task["prompt"]
    assert task["acceptance"]["inline"] == ["src/sum.rs"]

    def status(files):
        change = Change(capture(str(shop.repo), task["commit"]), fairness.files(files))
        (shop.folder / "p.diff").write_bytes(change.patch())
        return shop.call("check", "--task", "double-a-number", "--patch", "p.diff").status

    assert status({"src/sum.rs": module(twice % "+ n", old, ("my_own", "twice(2)"))}) == 0
    assert status({"src/sum.rs": module(twice % "* 4", old, ("doubles", "twice(1)"))}) == 1
    assert status({"src/lib.rs": root.replace("pub mod sum;", "")}) == 1


def test_links_and_lfs_files_among_the_test_data_are_mined_and_exported(shop):
    shop.git("lfs", "install", "--local")
    shop.commit("Track data", {".gitattributes": "*.dat filter=lfs -text\n", "tests/data/old.dat": "1"})
    (shop.repo / "tests/linked").symlink_to("data")
    reads = "    assert open('tests/linked/old.dat').read() + open('tests/data/new.dat').read() == '12'\n"
    shop.commit(
        "Add sales tax",
        feature("tax") | {"tests/test_tax.py": check("tax") + reads, "tests/data/new.dat": "2"},
    )
    shop.mine()
    assert shop.tasks()["add-sales-tax"]["acceptance"]["links"] == {"tests/linked": "data"}
    exported = shop.call("export", "harbor", "--out", "harbor")
    assert exported.status == 0, exported.text


@pytest.mark.slow
def test_hidden_files_that_a_plugin_collects_are_run_alone(shop):
    shop.configure(PYTEST)
    plugin = (
        "import pytest\n"
        "def pytest_collect_file(file_path, parent):\n"
        "    return Sums.from_parent(parent, path=file_path) if file_path.suffix == '.sum' else None\n"
        "class Sums(pytest.File):\n"
        "    def collect(self): return [Sum.from_parent(self, name='holds')]\n"
        "class Sum(pytest.Item):\n"
        "    def runtest(self): exec(self.path.read_text())\n"
    )
    shop.commit("Read sums", {"tests/conftest.py": plugin})
    case = "from tax import tax\nassert tax(0) == 1\n"
    shop.commit("Charge one cent of tax on each order", {"tax.py": function("tax"), "tests/tax.sum": case})
    shop.mine()
    (task,) = shop.tasks().values()
    assert task["acceptance"]["command"] == f"{PYTEST} tests/tax.sum"
