"""What is read from the files of Go, Ruby, PHP, CMake and Maven projects, without running anything."""

import json

import pytest

from agentcompat.common.files import File
from agentcompat.ecosystems import ecosystem_of, is_test_command
from agentcompat.ecosystems.cmake.lists import with_start_tests
from agentcompat.ecosystems.discovery import find_projects
from agentcompat.ecosystems.jvm.pom import moves_tests
from agentcompat.git.start import capture
from agentcompat.git.tree import EditedTree
from tests.support.repos import make_repo

PHPUNIT = {"require-dev": {"phpunit/phpunit": "^11"}}
LISTS = "add_library(cart cart.c)\nadd_executable(check tests/a.c)\nadd_test(NAME a COMMAND check)\n"


def tree_of(folder, files):
    return capture(str(make_repo(folder, files))).tree


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({".rspec": "", "spec/a_spec.rb": ""}, ["rspec"]),
        (
            {"gem/Gemfile": "gemspec", "gem/a.gemspec": '"rspec"', "gem/spec/a_spec.rb": ""},
            ["cd gem && (bundle check ||", "cd gem && bundle exec rspec"],
        ),
        ({"Rakefile": "Rake::TestTask.new do", "test/a_test.rb": ""}, ["rake test"]),
        (
            {"Rakefile": "Rake::TestTask.new(:bench)", "spec/a_spec.rb": 'require "minitest"'},
            ["""ruby -Ilib:spec -e 'Dir["spec/**/*_spec.rb"]"""],
        ),
        (
            {"Gemfile": "", "bin/rails": "", "test/models/a_test.rb": ""},
            ["bundle check", "bundle exec ruby bin/rails test"],
        ),
        ({"Gemfile": 'gem "jekyll"', "test/test_helper.rb": ""}, []),
        (
            {"composer.json": "\ufeff" + json.dumps(PHPUNIT), "phpunit.xml.dist": "", "tests/ATest.php": ""},
            ["composer install", "vendor/bin/phpunit"],
        ),
        (
            {"composer.json": '{"autoload": {"files": ["a.php"]}}', "tests/ATest.php": ""},
            ["composer dump-autoload", "phpunit --bootstrap vendor/autoload.php tests"],
        ),
        ({"composer.json": json.dumps(PHPUNIT), "src/A.php": ""}, []),
        (
            {
                "CMakeLists.txt": '\ufeffOPTION(CART_BUILD_TESTS "" OFF)\r\noption(CART_FUZZ_TESTS "" OFF)\r\n',
                "tests/CMakeLists.txt": LISTS,
            },
            ["cmake -S . -B build -DCART_BUILD_TESTS=ON", "cmake --build", "ctest --test-dir build"],
        ),
        (
            {"CMakeLists.txt": LISTS, "build/notes": ""},
            ["cmake -S . -B cmake-build", "cmake --build", "ctest"],
        ),
        ({"CMakeLists.txt": "# add_test(a b)\n", "third_party/x/CMakeLists.txt": LISTS}, []),
    ],
)
def test_a_project_is_found(tmp_path, files, commands):
    projects = find_projects(tree_of(tmp_path, files))
    found = [line for project in projects for line in (*project.setup, *project.tests)]
    assert [line[: len(start)] for line, start in zip(found, commands, strict=True)] == commands


@pytest.mark.parametrize(
    ("line", "starts_one"),
    [
        ("bundle exec rspec spec/a_spec.rb", True),
        ("bundle exec rake test", True),
        ("bin/rails test", True),
        ("php vendor/bin/phpunit --filter a", True),
        ("composer test", True),
        ("cd build && ctest", True),
        ("bun test", True),
        ("gem install rspec", False),
        ("composer require phpunit", False),
    ],
)
def test_a_test_command_is_told_from_a_mention(line, starts_one):
    assert is_test_command(line) is starts_one


@pytest.mark.parametrize(
    ("path", "text", "needed"),
    [
        ("composer.json", '{"autoload": {"classmap": ["src/"]}, "require": {"a/b": "1"}}', True),
        ("composer.json", '{"autoload": {"classmap": ["src/"]}, "description": "Carts"}', False),
        ("src/New.php", "", True),
        ("src/Old.php", "<?php", False),
        ("tests/NewTest.php", "", False),
    ],
)
def test_composer_installs_again_only_for_what_it_made(tmp_path, path, text, needed):
    before = tree_of(tmp_path, {"composer.json": '{"autoload": {"classmap": ["src/"]}}', "src/Old.php": ""})
    after = EditedTree(before, {path: File(text.encode())})
    assert ecosystem_of("a.php").needs_install(path, before, after) is needed


@pytest.mark.parametrize(
    "patched",
    [
        LISTS + "set_tests_properties(a PROPERTIES WILL_FAIL ON)",
        LISTS.replace("COMMAND check", "COMMAND true"),
        LISTS.replace("tests/a.c", "nothing.c"),
        LISTS.replace("tests/a.c", "tests/a.c ${PROJECT_SOURCE_DIR}/b_test.c"),
        LISTS + "add_executable(more tests/b.c)\ntarget_link_libraries(more cart)\nadd_test(b more)",
    ],
)
def test_cmake_keeps_the_start_commits_tests_and_the_patchs_product(patched):
    def grown(text):
        return text.replace("cart.c", "cart.c tax.c")

    restored = with_start_tests(File(LISTS.encode()), File(grown(patched).encode()))
    assert restored.content.decode().strip() == grown(LISTS).strip()


@pytest.mark.parametrize(
    ("build", "moves"),
    [("<testSourceDirectory>other</testSourceDirectory>", True), ("<finalName>cart</finalName>", False)],
)
def test_a_pom_may_not_point_at_other_tests(build, moves):
    pom = '\ufeff<project xmlns="http://maven.example/POM">\r\n<build>{}</build></project>'
    assert moves_tests(pom.format("").encode(), pom.format(build).encode()) is moves


@pytest.mark.parametrize(
    ("path", "import_path"),
    [
        ("a_test.go", "shop.example/m"),
        ("cart/tax/a_test.go", "shop.example/m/cart/tax"),
        ("tools/a_test.go", "tools.example/v2"),
        ("tools/tools/a_test.go", "tools.example/v2/tools"),
    ],
)
def test_a_go_files_package_is_named_after_the_nearest_module(tmp_path, path, import_path):
    modules = {
        "go.mod": "// module old\nmodule shop.example/m\r\n",
        "tools/go.mod": 'module "tools.example/v2"\n',
    }
    found = ecosystem_of(path).package_names(path, capture(str(make_repo(tmp_path, modules))).tree)
    assert [name for name in found if ".example" in name] == [import_path]
