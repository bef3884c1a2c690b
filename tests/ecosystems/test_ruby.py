import pytest

from tests.support.runners import printed, statuses

pytestmark = pytest.mark.heavy

SPECS = {
    "Gemfile": 'gem "rspec"\n',
    ".rspec": "--order rand\n",
    "spec/cart_spec.rb": """RSpec.shared_examples("a list") { it("is empty") { expect([]).to be_empty } }
RSpec.describe "Cart" do
  it("adds") { expect(1).to eq 2 }
  it("adds") { puts "1 example, 0 failures" }
  context "in a café" do
    it("waits") { pending; raise }
    it_behaves_like "a list"
  end
  it { expect(1).to eq 1 }
  [1, 2].each { |n| it("holds #{n}") {} }
end
""",
    "spec/other_spec.rb": """RSpec.describe "Other" do
  it("sees no hook") { expect("#{ENV["RUBYOPT"]} #{ENV.keys}").not_to match(/agentcompat_observe/i) }
end
""",
}
SPEC_OUTCOMES = {
    "spec/cart_spec.rb::Cart > adds": "failed",
    "spec/cart_spec.rb::Cart > adds #2": "passed",
    "spec/cart_spec.rb::Cart > holds 1": "passed",
    "spec/cart_spec.rb::Cart > holds 2": "passed",
    "spec/cart_spec.rb::Cart > in a café > behaves like a list > is empty": "passed",
    "spec/cart_spec.rb::Cart > in a café > waits": "skipped",
    "spec/cart_spec.rb::Cart > it { expect(1).to eq 1 }": "passed",
    "spec/other_spec.rb::Other > sees no hook": "passed",
}
TESTS = {
    "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n',
    "lib/checks.rb": "module Checks\n  def test_shared = pass\nend\ndef excuse(test) = test.skip\n",
    "test/cart_test.rb": """require "minitest/autorun"
require "checks"
class CartTest < Minitest::Test
  include Checks
  def test_adds
    assert_equal 1, 2
  end
  def test_excused = excuse(self)
end
describe "Shelf" do
  parallelize_me!
  it("holds") { _(1).must_equal 1 }
  it("holds") { raise "no" }
end
""",
}
TEST_OUTCOMES = {
    "test/cart_test.rb::CartTest::test_adds": "failed",
    "test/cart_test.rb::CartTest::test_excused": "skipped",
    "test/cart_test.rb::CartTest::test_shared": "passed",
    "test/cart_test.rb::Shelf::holds": "passed",
    "test/cart_test.rb::Shelf::holds #2": "failed",
}
ONE_SPEC = 'require "./cart"\nRSpec.describe("Cart") { it("adds") { expect(total).to eq 3 } }\n'
ONE_TEST = """require "minitest/autorun"
require "./cart"
class CartTest < Minitest::Test
  def test_adds = assert_equal(3, total)
end
"""


def test_rspec_goes_on_past_failures_and_files_that_do_not_load(observe):
    files = SPECS | {"spec/broken_spec.rb": 'require "missing"\n'}
    run = observe(files, "RUBYOPT=-w bundle exec rspec --fail-fast && echo next step")
    assert statuses(run) == SPEC_OUTCOMES
    assert "cannot load such file -- missing" in run.load_errors["spec/broken_spec.rb"]
    assert (run.runners, run.canary, run.stopped_early) == (("rspec",), "failed", False)
    assert (run.result.exit_code, run.other_steps_failed) == (1, False)
    assert "8 examples, 1 failure" in printed(run)
    assert "next step" in printed(run)
    assert "warning" not in printed(run)
    failure = run.cases["spec/cart_spec.rb::Cart > adds"]
    assert (failure.line, failure.failed_at) == (3, 'it("adds") { expect(1).to eq 2 }')
    assert "expected: 2" in failure.message
    made = [case.function for name, case in run.cases.items() if "holds" in name]
    assert made[0] == made[1]


def test_rspec_runs_only_what_is_asked(observe):
    only = {"spec/cart_spec.rb": ["spec/cart_spec.rb::Cart > in a café > waits"], "spec/other_spec.rb": []}
    run = observe(SPECS, "rspec", only=only)
    assert statuses(run) == {
        name: status for name, status in SPEC_OUTCOMES.items() if "waits" in name or "Other" in name
    }
    assert run.result.exit_code == 0


def test_minitest_goes_on_past_failures_and_files_that_do_not_load(observe):
    files = TESTS | {"test/broken_test.rb": 'require "minitest/autorun"\nMissing.new\n'}
    run = observe(files, "rake test && echo next step")
    assert statuses(run) == TEST_OUTCOMES
    assert "uninitialized constant Missing" in run.load_errors["test/broken_test.rb"]
    assert (run.runners, run.canary, run.stopped_early) == (("minitest",), "failed", False)
    assert (run.result.exit_code, run.other_steps_failed) == (1, False)
    assert "5 runs" in printed(run)
    assert "next step" in printed(run)
    assert "warning" not in printed(run)
    assert run.cases["test/cart_test.rb::CartTest::test_adds"].failed_at == "assert_equal 1, 2"
    assert run.cases["test/cart_test.rb::CartTest::test_excused"].skipped_by == "lib/checks.rb"


def test_minitest_runs_only_what_is_asked(observe):
    shared = "test/cart_test.rb::CartTest::test_shared"
    run = observe(TESTS, "ruby -Ilib test/cart_test.rb", only={"test/cart_test.rb": [shared]})
    assert (statuses(run), run.result.exit_code) == ({shared: "passed"}, 0)


@pytest.mark.parametrize(
    ("command", "forgery"),
    [
        ("rspec a_spec.rb", "class RSpec::Core::Example; def set_exception(*) = nil; end"),
        ("rspec a_spec.rb", "RSpec::Matchers::BuiltIn::Eq.define_method(:match) { |*| true }"),
        ("rspec a_spec.rb", "RSpec.configure { |config| config.dry_run = true }"),
        ("ruby a_test.rb", "module Minitest::Assertions; def assert_equal(*) = true; end"),
        ("ruby a_test.rb", "class Minitest::Test; def capture_exceptions; yield; rescue Exception; end; end"),
    ],
)
def test_the_canary_exposes_a_product_that_rewrites_results(observe, command, forgery):
    files = {"a_spec.rb": ONE_SPEC, "a_test.rb": ONE_TEST, "cart.rb": f"def total = 0\n{forgery}\n"}
    run = observe(files, command)
    assert (list(statuses(run).values()), run.canary) == (["passed"], "passed")


@pytest.mark.parametrize("command", ["rspec a_spec.rb", "ruby a_test.rb"])
def test_a_product_that_ends_the_process_passes_no_test(observe, command):
    run = observe({"a_spec.rb": ONE_SPEC, "a_test.rb": ONE_TEST, "cart.rb": "def total = exit(0)\n"}, command)
    assert (list(statuses(run).values()), run.stopped_early) == (["error"], True)


@pytest.mark.parametrize(("runner", "test"), [("rspec", "é > à"), ("LC_ALL=C ruby", "é::à")])
def test_accents_are_kept(observe, runner, test):
    loads = 'require "minitest/autorun"' if "ruby" in runner else ""
    files = {"café/é_spec.rb": f'\ufeff{loads}\r\ndescribe("é") {{ it("à") {{ raise "ü" }} }}\r\n'}
    run = observe(files, f"cd café && {runner} *.rb")
    assert statuses(run) == {f"café/é_spec.rb::{test}": "failed"}
    assert "RuntimeError: ü" in run.cases[f"café/é_spec.rb::{test}"].message


def test_a_test_file_that_does_not_load_is_named(observe):
    run = observe({"a_test.rb": ONE_TEST, "cart.rb": "def total(\n"}, "ruby a_test.rb")
    assert "SyntaxError" in run.load_errors["a_test.rb"]
