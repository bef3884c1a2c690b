<?php
// Observe PHPUnit 10 and later, which emit events.

namespace AgentCompat;

use PHPUnit\Event\{Event, Facade, Test, TestRunner, TestSuite};
use PHPUnit\TextUI\Configuration\Registry;

final class Tracer implements \PHPUnit\Event\Tracer\Tracer
{
    private ?string $current = null;

    private function __construct(private Report $report)
    {
    }

    public static function attach(Report $report): void
    {
        Facade::instance()->registerTracer(new self($report));
    }

    public function trace(Event $event): void
    {
        if ($event instanceof TestRunner\Started) {
            $this->report->begin();
            $this->turnOffFailFast();
        } elseif ($event instanceof TestRunner\ExecutionFinished) {
            $this->finish();
            $this->report->end();
        } elseif ($event instanceof Test\PreparationStarted) {
            $this->start($event->test());
        } elseif ($event instanceof Test\Finished || $event instanceof TestSuite\Finished) {
            $this->finish();
        } elseif ($event instanceof Test\Failed || $event instanceof Test\Errored) {
            $this->outcome($event->test(), $event instanceof Test\Failed ? 'failed' : 'error', $this->explain($event));
        } elseif ($event instanceof Test\PhpunitErrorTriggered) { // such as a data provider that failed
            $this->outcome($event->test(), 'error', $event->message());
            $this->finish();
        } elseif ($event instanceof Test\Skipped) {
            $this->outcome($event->test(), 'skipped', $event->message());
        } elseif ($event instanceof Test\MarkedIncomplete) {
            $this->outcome($event->test(), 'skipped', $event->throwable()->message());
        } elseif ($event instanceof TestSuite\Skipped) {
            foreach ($event->testSuite()->tests() as $test) {
                $this->outcome($test, 'skipped', $event->message());
            }
        } elseif (preg_match('/(BeforeFirst|AfterLast)TestMethod(Errored|Failed)$/', $event::class)) {
            $this->report->failedToLoad((new \ReflectionClass($event->testClassName()))->getFileName(), $this->explain($event));
        }
    }

    private function start($test): void
    {
        if ($this->current !== $test->id()) {
            $this->current = $test->id();
            $test->isTestMethod() ? $this->report->startTest($test->className(), $test->name()) : $this->report->startTest('', $test->file());
        }
    }

    private function outcome($test, string $status, string $message): void
    {
        $this->start($test);
        $this->report->outcome($status, $message);
    }

    private function finish(): void
    {
        $this->current = null;
        $this->report->finishTest();
    }

    private function explain($event): string
    {
        return $event->throwable()->description() . $event->throwable()->stackTrace();
    }

    // The configuration is read-only, and no option undoes a `stopOnFailure` of its file.
    private function turnOffFailFast(): void
    {
        $saved = serialize(Registry::get());
        $changed = preg_replace('/(\0stopOn\w+";[bi]):\d+/', '$1:0', $saved);
        if ($changed !== $saved) {
            (new \ReflectionProperty(Registry::class, 'instance'))->setValue(null, unserialize($changed));
        }
    }
}
