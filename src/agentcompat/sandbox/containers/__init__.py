"""`--sandbox container`: Docker or Podman."""
