# The command may have replaced either variable. To be required twice does no harm.
. "$hooks/ruby/prelude.sh"
