# Observe Minitest 5 and 6. Loaded once Minitest::Test is defined.
require_relative "report"

module AgentCompat
  module MinitestRun
    TEST_FILE = %r{(\A|/)(test_(?!helper)[^/]*|[^/]*_(test|spec))(\.rb)?\z}.freeze
    FALSE_CLAIMS = {
      assert: [false], refute: [true], assert_equal: [1, 2], refute_equal: [1, 1], assert_nil: [1], refute_nil: [nil],
      assert_same: [1, 2], assert_empty: [[1]], assert_includes: [[], 1], assert_match: [/a/, "b"],
      assert_in_delta: [1, 2], assert_instance_of: [String, 1], assert_kind_of: [String, 1],
      assert_operator: [1, :>, 2], assert_predicate: [1, :zero?], assert_raises: [KeyError], flunk: []
    }.freeze

    module Runner
      # Exit handlers run last to first, so this one learns why Minitest's did nothing.
      def autorun
        MinitestRun.await
        super
      end

      def init_plugins(options)
        options[:fail_fast] = false if options[:fail_fast] # Rails's
        super.tap { MinitestRun.listen_to(reporter) }
      end

      def run(*)
        return super unless MinitestRun.start

        passed = super
        MinitestRun.finish || passed
      end
    end

    module TestClass
      def inherited(subclass)
        MinitestRun.declared(subclass, caller_locations)
        super
      end
    end

    @files = {}
    @load_errors = {}

    class << self
      def declared(klass, frames)
        path = frames.find { |frame| Report.text(frame.label) =~ /\A<(top|main)/ }&.absolute_path
        @files[klass] = path && Report.text(path)
      end

      def await
        return if @awaited

        @awaited = Process.pid
        at_exit { leave($!) if Process.pid == @awaited }
      end

      # Whether the run goes on without this file.
      def survives?(path, error)
        return false unless @awaited && !@report && ENV["AGENTCOMPAT_OBSERVE"] && Report.text(path) =~ TEST_FILE

        warn(@load_errors[Report.absolute(path)] = Report.explain(error))
        true
      end

      def start
        return false if @report || !(@report = Report.open("minitest"))

        @load_errors.each { |file, message| @report.emit("load_error", file: file, message: message) }
        @files.values.compact.uniq.grep(TEST_FILE).each { |file| @report.emit("test_file", file: file) }
        classes = Minitest::Runnable.runnables
        methods = classes.flat_map { |klass| klass.methods_matching(/^test_/).sort.map { |name| [klass, name] } }
        tests = @report.choose(methods.to_h { |klass, name| [[klass, name], identify(klass, name)] })
        # A result may come from another process, and names its class only.
        @tests = tests.group_by { |(klass, name), _| [klass.name, name, klass.instance_method(name).source_location] }
        @running = {}
        select(classes, tests) if SETTINGS["only"]
        true
      end

      def listen_to(reporter)
        return if !@report || @listening

        @listening = true
        reporter.singleton_class.prepend(Module.new do
          define_method(:prerecord) { |klass, name| MinitestRun.began(klass, name) && super(klass, name) }
          define_method(:record) { |result| MinitestRun.record(result) && super(result) }
        end)
      end

      def began(klass, name)
        @running[[klass.name, name]] = klass
      end

      def record(result)
        @recorded = true
        @running.delete([result.klass, result.name])
        namesakes = @tests[[result.klass, result.name, result.source_location]]
        test = namesakes ? namesakes.rotate!.last.last : { name: "#{result.klass}::#{result.name}" }
        errors = result.failures.map { |each| each.is_a?(Minitest::UnexpectedError) ? each.error : each }
        message = errors.map { |each| Report.explain(each) }.join("\n")
        raised_by = Report.own_frames(errors.first).first&.slice(/\A[^:]*/)
        @report.emit("case", test.merge(status: status(result), message: message, skipped_by: raised_by && Report.absolute(raised_by)))
      end

      def finish
        run_canary if @recorded && !Report::CANARY.empty?
        @report.finish(stopped_early: !@running.empty?)
      end

      private

      def leave(error)
        @running&.each do |(_, name), klass|
          @report.emit("case", identify(klass, name).merge(status: "error", message: "It did not finish.")) if klass.is_a?(Class)
        end
        return if @report || error.nil? || !(report = Report.open("minitest"))

        places = [*Report.own_frames(error), Report.text(error.message)].map { |frame| frame[/\A[^:]*/] }
        file = places.grep(TEST_FILE).first
        report.emit("load_error", file: file && Report.absolute(file), message: Report.explain(error))
      end

      def identify(klass, name)
        method = klass.instance_method(name)
        path, line = method.source_location
        # An inherited test belongs to the file of its class.
        own = method.owner == klass && Report.text(path) =~ TEST_FILE
        file = Report.relative(own ? path : @files[klass] || path)
        title = "#{Report.text(klass.name)}::#{Report.text(name).sub(/\Atest_\d{4}_/, "")}" # a spec's number moves with the specs before it
        { file: file, name: title, function: title, line: (line if Report.relative(path) == file) }
      end

      def select(classes, tests)
        chosen = Module.new { define_method(:runnable_methods) { super().select { |name| tests.key?([self, name]) } } }
        classes.each { |klass| klass.singleton_class.prepend(chosen.dup) }
      end

      def status(result)
        return "passed" if result.failures.empty?

        result.failures.all?(Minitest::Skip) ? "skipped" : "failed"
      end

      def run_canary
        name = "test_#{Report::CANARY}"
        klass = Class.new(Minitest::Test)
        Minitest::Runnable.runnables.delete(klass)
        klass.define_method(name) do
          claims = FALSE_CLAIMS.map { |helper, values| -> { send(helper, *values) {} } }
          assert_equal(1, 2) unless Report.accepts_any?(claims)
        end
        result = Minitest.respond_to?(:run_one_method) ? Minitest.run_one_method(klass, name) : klass.new(name).run
        @report.emit("canary", failed: status(result) == "failed") unless status(result) == "skipped"
      end
    end
  end
end

Minitest.singleton_class.prepend(AgentCompat::MinitestRun::Runner)
Minitest::Test.singleton_class.prepend(AgentCompat::MinitestRun::TestClass)
