exec "$hooks/jvm/maven.sh" "$program" "$@"
