<?php
// Observe PHPUnit 8 and 9 through their TestListener interface.

namespace AgentCompat;

use PHPUnit\Framework\{AssertionFailedError, Test, TestCase, TestFailure, TestListener, TestSuite, Warning};

// Only a printer is told when the run is over.
final class Listener extends \PHPUnit\Util\Printer implements TestListener
{
    private $report;
    private $isStandIn = false;

    // Called as the command makes its runner, which it then gives its arguments.
    public static function attach(Report $report)
    {
        $listener = new self();
        $listener->report = $report;
        foreach (debug_backtrace() as $frame) {
            if ($frame['function'] === 'createRunner') {
                (function () use ($listener) {
                    $this->arguments['listeners'][] = $listener;
                    foreach (['Defect', 'Error', 'Failure', 'Warning', 'Incomplete', 'Risky', 'Skipped'] as $kind) {
                        $this->arguments["stopOn$kind"] = false;
                    }
                })->call($frame['object']);
                return;
            }
        }
    }

    public function startTestSuite(TestSuite $suite): void
    {
        $this->report->begin();
    }

    public function endTestSuite(TestSuite $suite): void
    {
    }

    public function flush(): void
    {
        $this->report->begin();
        $this->report->end();
    }

    public function startTest(Test $test): void
    {
        $class = $test instanceof TestCase ? get_class($test) : '';
        // PHPUnit substitutes a placeholder test when a data provider fails or skips.
        if (preg_match('/^PHPUnit\\\\Framework\\\\\w+TestCase$/', $class)) {
            $about = method_exists($test, 'getMessage') ? "{$test->getName()} {$test->getMessage()}" : '';
            if (preg_match('/([\w\\\\]+)::(\w+)/', $about, $found) && class_exists($found[1], false)) {
                $this->report->startTest($found[1], $found[2]);
                $this->isStandIn = true;
            }
        } elseif (method_exists($test, 'getName')) {
            $this->report->startTest($class, $test->getName());
        }
    }

    public function endTest(Test $test, float $time): void
    {
        $this->isStandIn = false;
        $this->report->finishTest();
    }

    public function addError(Test $test, \Throwable $t, float $time): void
    {
        $this->failed('error', $t);
    }

    public function addFailure(Test $test, AssertionFailedError $e, float $time): void
    {
        $this->failed('failed', $e);
    }

    public function addWarning(Test $test, Warning $e, float $time): void
    {
        // A warning that is thrown ends the test before its assertions.
        if ($this->isStandIn || ($test instanceof TestCase && $test->getStatus() === \PHPUnit\Runner\BaseTestRunner::STATUS_WARNING && $test->getNumAssertions() === 0)) {
            $this->failed('error', $e);
        }
    }

    public function addIncompleteTest(Test $test, \Throwable $t, float $time): void
    {
        $this->report->outcome('skipped', $t->getMessage());
    }

    public function addSkippedTest(Test $test, \Throwable $t, float $time): void
    {
        $this->report->outcome('skipped', $t->getMessage());
    }

    public function addRiskyTest(Test $test, \Throwable $t, float $time): void
    {
    }

    private function failed($status, \Throwable $error)
    {
        $this->report->outcome($status, TestFailure::exceptionToString($error) . \PHPUnit\Util\Filter::getFilteredStacktrace($error));
    }
}
