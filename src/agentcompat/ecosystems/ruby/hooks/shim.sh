# The command may have replaced either variable. Requiring the hook twice is harmless.
. "$hooks/ruby/prelude.sh"
