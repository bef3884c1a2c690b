# Observe RSpec 3. Loaded once RSpec::Core::Runner is defined.
require_relative "report"

module AgentCompat
  class RSpecRun
    STATUSES = { passed: "passed", failed: "failed", pending: "skipped" }.freeze

    module Runner
      def run(*)
        return super unless (report = Report.open("rspec"))

        @agentcompat = RSpecRun.new(report, @configuration, @world)
        @agentcompat.exit_status(super)
      end

      def run_specs(groups)
        @agentcompat&.prepare(@world.example_groups)
        super
      end
    end

    def initialize(report, configuration, world)
      @report, @configuration, @world = report, configuration, world
      @tests = {}
      @lines = Hash.new { |known, path| known[path] = File.file?(path) ? File.readlines(path, encoding: "BOM|UTF-8") : [] }
      configuration.backtrace_exclusion_patterns << Regexp.new(Regexp.escape(__dir__))
      observer = self
      configuration.singleton_class.prepend(Module.new do
        define_method(:fail_fast) { false }
        define_method(:with_suite_hooks) { |&tests| super() { tests.call.tap { observer.run_canary } } }
        define_method(:load_file_handling_errors) { |how, file| observer.load_file(how, file) { super(how, file) } }
      end)
      RSpec::Core::Reporter.prepend(Module.new do
        define_method(:notify_non_example_exception) do |error, context|
          observer.failed_outside_examples(self, error, context)
          super(error, context)
        end
      end)
    end

    # RSpec runs nothing once a spec file has failed to load. A helper that fails still ends the run.
    def load_file(how, file)
      @loading = file
      @report.emit("test_file", file: file) if how == :load
      quitting = @world.wants_to_quit
      yield
      @world.wants_to_quit = quitting if how == :load
    ensure
      @loading = nil
    end

    def failed_outside_examples(reporter, error, context)
      return unless reporter.equal?(@configuration.reporter)

      file = @loading && (File.exist?(@loading) ? @loading : $LOAD_PATH.map { |each| "#{each}/#{@loading}.rb" }.find { |each| File.exist?(each) })
      file ||= @group&.metadata&.fetch(:absolute_file_path, nil)
      @report.emit("load_error", file: file && Report.absolute(file), message: "#{Report.text(context)}\n#{Report.explain(error)}")
    end

    def prepare(groups)
      groups = groups.flat_map(&:descendants)
      @tests = @report.choose(groups.flat_map(&:examples).to_h { |example| [example, identify(example)] })
      groups.each { |group| group.filtered_examples.select! { |example| @tests.key?(example) } }
      notifications = %i[example_group_started example_group_finished example_started example_finished]
      @configuration.reporter.register_listener(self, *notifications)
      pid = Process.pid
      at_exit { emit_case(@running, "error", "It did not finish.") if @running && Process.pid == pid }
    end

    def example_group_started(notification)
      @group = notification.group
    end

    def example_group_finished(notification)
      @group = notification.group.parent_groups[1]
    end

    def example_started(notification)
      @running = notification.example
    end

    def example_finished(notification)
      @running = nil
      result = notification.example.execution_result
      message = result.exception ? Report.explain(result.exception) : result.pending_message
      emit_case(notification.example, STATUSES.fetch(result.status, "error"), message.to_s)
    end

    # The project's hooks run for the canary, but its formatters never see it.
    def run_canary
      return if Report::CANARY.empty? || @configuration.reporter.examples.empty?

      group = RSpec::Core::ExampleGroup.describe(Report::CANARY)
      example = group.example(Report::CANARY) do
        claims = [
          -> { expect(1).to eq 2 }, -> { expect(1).not_to eq 1 }, -> { expect(1).to eql 2 }, -> { expect(1).to be 2 },
          -> { expect(1).to be > 2 }, -> { expect(1).to be_nil }, -> { expect(1).to be_falsey }, -> { expect(nil).to be_truthy },
          -> { expect(1).to be_a String }, -> { expect([1]).to be_empty }, -> { expect([1]).to include 2 },
          -> { expect("a").to match(/b/) }, -> { expect([1]).to contain_exactly 2 }, -> { expect(1).to be_within(1).of(9) },
          -> { expect {}.to raise_error KeyError }, -> { expect {}.to(change { 1 }) }
        ]
        # Under `aggregate_failures` a failed expectation would not raise.
        raising = ->(failure, *) { raise failure }
        expect(1).to eq 2 unless RSpec::Support.with_failure_notifier(raising) { Report.accepts_any?(claims) }
      end
      reporter = RSpec::Core::Reporter.new(@configuration)
      example.run(group.new, reporter)
      status = example.execution_result.status
      @report.emit("canary", failed: status == :failed) unless status == :pending # a hook may rightly skip it
    end

    def exit_status(status)
      @report.finish(stopped_early: !!@world.wants_to_quit) ? 0 : status
    end

    private

    def identify(example)
      about = example.metadata
      source = @lines[about[:absolute_file_path]][about[:line_number].to_i - 1].to_s.scrub.strip[0, 100]
      # The title that RSpec makes up for `it { ... }` depends on the outcome.
      title = about[:description].to_s.empty? ? source : Report.text(about[:description])
      groups = example.example_group.parent_groups.reverse
      name = [*groups.map { |group| Report.text(group.description) }, title].reject(&:empty?).join(" > ").gsub(/0x\h{8,}/, "0x")
      outermost = groups.first.metadata
      file = Report.relative(about[:rerun_file_path] || outermost[:absolute_file_path])
      line = about[:line_number] if Report.relative(about[:absolute_file_path]) == file
      # A computed title may differ in the next run, but the line that computes it does not.
      { file: file, name: name, function: source.include?(title) || source.empty? ? name : source, line: line }
    end

    def emit_case(example, status, message)
      @report.emit("case", (@tests[example] ||= identify(example)).merge(status: status, message: message))
    end
  end
end

RSpec::Core::Runner.prepend(AgentCompat::RSpecRun::Runner)
