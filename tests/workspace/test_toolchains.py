import pytest

from agentcompat.common.files import File
from tests.support.repos import make_repo
from tests.support.toolchains import add_js_runners, toolchains  # noqa: F401
from tests.support.workspaces import everything, prepared, shell

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("toolchains")]


def test_cargo_never_runs_an_earlier_patchs_binary(tmp_path):
    main = 'fn main() { println!("%d"); }\n'
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    repo = make_repo(tmp_path / "repo", {"Cargo.toml": manifest, "src/main.rs": main % 0})
    tree = prepared(repo, setup=("cargo build --offline",))
    for number in (1, 2, 0):
        with tree.lease() as workspace:
            workspace.put({"src/main.rs": File((main % number).encode())} if number else {})
            assert shell(workspace, "cargo run -q --offline") == str(number)
    assert "cargo" in tree.environment().tools


def test_vitest_runs_from_the_users_node_modules_and_leaves_them_alone(tmp_path):
    files = {
        "packages/price/index.js": "export const price = 1\n",
        "packages/price/package.json": '{"name": "price", "type": "module", "main": "index.js"}',
        "vitest.config.mjs": "export default {test: {globals: true}}\n",
        "a.test.mjs": "import {price} from 'price'\ntest('price', () => expect(price).toBe(2))\n",
    }
    repo = make_repo(tmp_path / "repo", files)
    add_js_runners(repo)
    (repo / "node_modules/price").symlink_to("../packages/price")
    before = everything(repo)
    with prepared(repo).lease() as workspace:
        workspace.put({"packages/price/index.js": File(b"export const price = 2\n")})
        assert "1 passed" in shell(workspace, "NO_COLOR=1 node_modules/.bin/vitest run")
        assert workspace.collect().paths == ("packages/price/index.js",)
    assert everything(repo) == before
