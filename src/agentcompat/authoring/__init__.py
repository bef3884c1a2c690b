"""Write contracts and tasks: init, doctor, mine, audit, import and export."""
