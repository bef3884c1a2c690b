export PHP_INI_SCAN_DIR="${PHP_INI_SCAN_DIR-}$agentcompat_added_PHP_INI_SCAN_DIR"
