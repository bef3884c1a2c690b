# Write events for ecosystems/events.py, and keep nested runners out of them.
module AgentCompat
  require_relative "settings"

  class Report
    ROOT = "#{SETTINGS["root"]}/"
    CANARY = SETTINGS["canary"]

    # Returns nil if a test started this runner.
    def self.open(runner)
      new(runner) if ENV.delete("AGENTCOMPAT_OBSERVE")
    end

    # Under the C locale, Ruby takes paths for ASCII. A message may be in any encoding.
    def self.text(value)
      value.to_s.dup.force_encoding("UTF-8").scrub
    end

    def self.absolute(path)
      text(File.expand_path(path.to_s.b, Dir.pwd.b))
    end

    def self.relative(path)
      absolute(path).delete_prefix(ROOT)
    end

    # The lines of a backtrace that are in the project's own files.
    def self.own_frames(error)
      (error&.backtrace || []).map { |frame| text(frame) }.select { |frame| frame !~ /\A[<(-]/ && absolute(frame).start_with?(ROOT) }
    end

    def self.explain(error)
      kind = "#{error.class}: " if error.is_a?(StandardError) || error.is_a?(ScriptError) # not for an assertion
      ["#{kind}#{text(error.message).strip}", *own_frames(error)].join("\n")
    rescue StandardError
      error.class.to_s
    end

    # Whether one of these false claims goes through.
    def self.accepts_any?(claims)
      claims.any? do |claim|
        claim.call
        true
      rescue Exception # assertions raise no StandardError
        false
      end
    end

    def initialize(runner)
      name = "#{runner}-#{Process.pid}-#{Random.new.rand(1 << 60)}"
      # Opened now, since tests mock the file system.
      @file = File.open("#{SETTINGS["reports"]}/#{name}.jsonl", "ab")
      @file.sync = true
      @forgiven = "#{SETTINGS["reports"]}/forgiven"
      @failed = false
      withdraw_hooks
      emit("start", runner: runner)
    end

    def emit(kind, fields = {})
      @failed ||= kind == "load_error" || %w[failed error].include?(fields[:status])
      pairs = { kind: kind }.merge(fields).map { |key, value| %("#{key}":#{json(value)}) }
      @file.write("{#{pairs.join(",")}}\n")
    end

    # Choose which tests to run, and number duplicate names. Each has a :file, :name and :function, in source order.
    def choose(tests)
      twins = Hash.new(0)
      tests.each_value do |test|
        number = twins[test.values_at(:file, :name)] += 1
        test[:name] += " ##{number}" if number > 1
      end
      return tests unless (only = SETTINGS["only"])

      known = tests.values.map { |test| ["#{test[:file]}::#{test[:function]}", true] }.to_h
      tests.select do |_, test|
        next false unless (asked = only[test[:file]])

        # Where a name is gone, its whole file runs.
        asked.empty? || asked.include?("#{test[:file]}::#{test[:function]}") || !asked.all? { |name| known[name] }
      end
    end

    # True if the runner is to leave its failures out of its exit status, so that later steps run.
    def finish(stopped_early:)
      emit("end", stopped_early: stopped_early)
      IO.sysopen(@forgiven, "w") if @failed
      if (@failed || !SETTINGS["drops_floor"].empty?) && defined?(SimpleCov.minimum_coverage)
        SimpleCov.minimum_coverage(0)
        SimpleCov.minimum_coverage_by_file(0)
      end
      @failed
    end

    private

    # Give tests the environment that they would have had without us. Bundler keeps a copy of it.
    def withdraw_hooks
      ours = File.dirname(__dir__)
      { "PATH" => "" }.merge(SETTINGS["added"]).each do |name, text|
        [name, "BUNDLER_ORIG_#{name}"].select { |each| ENV.key?(each) }.each do |each|
          entries = ENV[each].split(":", -1).reject { |entry| entry.start_with?(ours) }
          rest = name.end_with?("PATH", "LIB", "DIR") ? entries.join(":") : ENV[each].gsub(text, "").strip
          ENV[each] = rest.empty? ? nil : rest
        end
      end
    end

    def json(value)
      return value.nil? ? "null" : value.to_s unless value.is_a?(String)

      %("#{Report.text(value).gsub(/["\\\x00-\x1f]/) { |each| format("\\u%04x", each.ord) }}")
    end
  end
end
