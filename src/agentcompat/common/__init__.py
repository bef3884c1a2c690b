"""What every layer needs: errors, limits, digests, plain files and inert text."""
