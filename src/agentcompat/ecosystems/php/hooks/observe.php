<?php
// Every php under the test command loads this first. It waits for PHPUnit's classes to be asked for.

namespace AgentCompat {
    if (getenv('AGENTCOMPAT_OBSERVE')) {
        function watch($class)
        {
            static $report;
            if ($class === 'PHPUnit\TextUI\Application' || $class === 'PHPUnit\TextUI\Command') {
                require_once __DIR__ . '/report.php';
                $report = Report::open();
            }
            if ($report && $class === 'PHPUnit\TextUI\Application') {
                require_once __DIR__ . '/tracer.php';
                Tracer::attach($report);
            } elseif ($report && $class === 'PHPUnit\TextUI\TestRunner' && !class_exists(Tracer::class, false)) {
                require_once __DIR__ . '/listener.php';
                Listener::attach($report);
            }
        }

        spl_autoload_register('AgentCompat\watch');
    }
}

namespace Composer\Autoload {
    if (getenv('AGENTCOMPAT_OBSERVE')) {
        // Composer puts its loader first, and ours would never be asked. PHP prefers a function of the caller's namespace.
        function spl_autoload_register(...$arguments)
        {
            \spl_autoload_register(...$arguments);
            \spl_autoload_unregister('AgentCompat\watch');
            return \spl_autoload_register('AgentCompat\watch', true, true);
        }
    }
}
