<?php
// Write events for ecosystems/events.py, whichever release of PHPUnit runs.

namespace AgentCompat;

final class Report
{
    const SEVERITY = ['passed' => 0, 'skipped' => 1, 'failed' => 2, 'error' => 3];
    const RUNS_NO_TEST = '/^(-h$|--(help|list-|version|atleast-|check-|generate-conf|migrate-|warm-))/';
    const FALSE_CLAIMS = [
        'assertTrue' => [false], 'assertFalse' => [true], 'assertSame' => [1, 2], 'assertNotSame' => [1, 1],
        'assertEquals' => [1, 2], 'assertNotEquals' => [1, 1], 'assertNull' => [1], 'assertNotNull' => [null],
        'assertCount' => [1, []], 'assertEmpty' => [[1]], 'assertContains' => [1, []], 'assertGreaterThan' => [2, 1],
        'assertInstanceOf' => ['stdClass', 1], 'assertArrayHasKey' => [1, []], 'fail' => [],
    ];

    private $settings;
    private $file;
    private $running;
    private $began = false;
    private $ended = false;
    private $ran = false;
    private $failed = false;

    // Returns null if a test started this PHPUnit, or if it is not running tests (as with --version).
    public static function open()
    {
        return getenv('AGENTCOMPAT_OBSERVE') && !preg_grep(self::RUNS_NO_TEST, $_SERVER['argv']) ? new self() : null;
    }

    private function __construct()
    {
        $this->settings = json_decode(file_get_contents(dirname(__DIR__) . '/settings.json'), true);
        $name = 'phpunit-' . bin2hex(random_bytes(8));
        $this->file = fopen("{$this->settings['reports']}/$name.jsonl", 'a');
        $this->emit('start', ['runner' => 'phpunit']);
        $this->withdrawHooks();
        $this->select();
        $pid = getmypid();
        register_shutdown_function(function () use ($pid) {
            if (getmypid() === $pid && $this->leave()) {
                register_shutdown_function(function () { // so that those of the project run first
                    exit(0);
                });
            }
        });
    }

    public function begin()
    {
        $this->began = true;
    }

    public function end()
    {
        $this->ended = true;
    }

    // `$name` is the method's, with its data set if it has one.
    public function startTest($class, $name)
    {
        $this->finishTest();
        $file = $class === '' ? $name : (new \ReflectionClass($class))->getFileName();
        $method = $class === '' ? '' : preg_replace('/ with data set .*/s', '', $name);
        $short = preg_replace('/.*\\\\/', '', $class);
        $prefix = $short === '' || $short === basename($file, '.php') ? '' : "$short::";
        $declared = method_exists($class, $method) ? new \ReflectionMethod($class, $method) : null;
        $this->running = [
            'file' => $file,
            'name' => $class === '' ? '' : $prefix . $name,
            'function' => $prefix . $method,
            'line' => $declared && $declared->getFileName() === $file ? $declared->getStartLine() : null,
            'status' => 'passed',
        ];
    }

    public function outcome($status, $message)
    {
        if ($this->running && self::SEVERITY[$status] > self::SEVERITY[$this->running['status']]) {
            $this->running = ['status' => $status, 'message' => $message] + $this->running;
        }
    }

    public function finishTest()
    {
        if ($this->running) {
            $this->ran = true;
            $this->failed = $this->failed || self::SEVERITY[$this->running['status']] > 1;
            $this->emit('case', $this->running);
            $this->running = null;
        }
    }

    public function failedToLoad($file, $message)
    {
        $this->failed = true;
        $this->emit('load_error', ['file' => $file, 'message' => $message]);
    }

    // True if the process is to exit with 0, so that later steps run.
    private function leave()
    {
        $error = error_get_last();
        $fatal = $error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR) ? "{$error['message']} in {$error['file']}:{$error['line']}" : '';
        $this->outcome('error', trim("It did not finish. $fatal"));
        $this->finishTest();
        if (!$this->began) {
            $own = preg_grep('#^' . preg_quote($this->settings['root'], '#') . '/(?!(.*/)?vendor/)#', get_included_files());
            $tests = preg_grep('/Test\.php$/', $own) ?: $own;
            if ($tests) {
                $this->failedToLoad(end($tests), $fatal ?: 'PHPUnit stopped at this file, before any test ran. See its output.');
            } else {
                $this->emit('refusal', ['message' => 'PHPUnit stopped before it loaded any test']);
            }
        }
        if (!$this->ended) {
            return false;
        }
        if ($this->ran && $this->settings['canary']) {
            $this->emit('canary', ['failed' => !$this->acceptsFalseClaim()]);
        }
        $this->emit('end', []);
        if ($this->failed) {
            return touch("{$this->settings['reports']}/forgiven");
        }
        return !$this->ran && !$this->failed && $this->settings['only'] !== null; // the chosen tests are another suite's
    }

    // PHP cannot reopen a class, but the product can declare one first, or register a comparator.
    private function acceptsFalseClaim()
    {
        $claims = [['assertEquals', ['a', 'b']], ['assertEquals', [[1], [2]]], ['assertEquals', [(object) ['a' => 1], (object) []]]];
        foreach (array_merge($claims, array_map(null, array_keys(self::FALSE_CLAIMS), self::FALSE_CLAIMS)) as list($helper, $values)) {
            try {
                \PHPUnit\Framework\TestCase::$helper(...$values);
                return true;
            } catch (\Throwable $refusal) {
            }
        }
        return false;
    }

    // Select whole classes, since a test may depend on another of its class.
    private function select()
    {
        $only = $this->settings['only'];
        if ($only === null || preg_grep('/^--filter/', $_SERVER['argv']) || preg_grep('/\.phpt$/', array_keys($only))) {
            return;
        }
        $classes = [];
        foreach ($only as $file => $functions) {
            $classes[] = preg_quote(basename($file, '.php'), '/');
            foreach ($functions as $function) {
                $parts = explode('::', $function);
                $classes[] = count($parts) > 2 ? preg_quote($parts[1], '/') : end($classes);
            }
        }
        array_splice($_SERVER['argv'], 1, 0, ['--filter', '/(' . implode('|', array_unique($classes)) . ')::/']);
    }

    // Give tests the environment that they would have had without us.
    private function withdrawHooks()
    {
        foreach (['AGENTCOMPAT_OBSERVE' => '1', 'PATH' => ''] + $this->settings['added'] as $name => $text) {
            $value = (string) getenv($name);
            $value = substr($name, -4) === 'PATH'
                ? implode(':', preg_grep('/^' . preg_quote(dirname(__DIR__), '/') . '/', explode(':', $value), PREG_GREP_INVERT))
                : trim(str_replace($text, '', $value));
            putenv($value === '' ? $name : "$name=$value");
            unset($_ENV[$name], $_SERVER[$name]);
            if ($value !== '') {
                $_ENV[$name] = $_SERVER[$name] = $value;
            }
        }
    }

    private function emit($kind, array $fields)
    {
        fwrite($this->file, json_encode(['kind' => $kind] + $fields, JSON_INVALID_UTF8_SUBSTITUTE) . "\n");
    }
}
