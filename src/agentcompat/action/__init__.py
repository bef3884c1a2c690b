"""What the GitHub Action (action.yml) runs."""
