"""Work out how the projects in a repository are installed and tested: a file for each ecosystem."""
