# Every ruby under the test command loads this first. It waits for a runner to be defined, and loads no gem.
if ENV["AGENTCOMPAT_OBSERVE"]
  name_of = Module.instance_method(:name) # a class may have a `name` of its own
  TracePoint.new(:end) do |point|
    case name_of.bind(point.self).call
    when "RSpec::Core::Runner" then require_relative "observe_rspec"
    when "Minitest::Test" then require_relative "observe_minitest"
    end
  end.enable

  # These require each test file from the top level, and would stop at the first that fails.
  if $0 == "-e" || $0.end_with?("rake_test_loader.rb")
    singleton_class.prepend(Module.new do
      private def require(path)
        super
      rescue ScriptError, StandardError => error
        from_loader = caller_locations.find { |frame| frame.path != __FILE__ }.path == $0
        raise unless from_loader && defined?(AgentCompat::MinitestRun) && AgentCompat::MinitestRun.survives?(path.to_s, error)
      end
    end)
  end
end
