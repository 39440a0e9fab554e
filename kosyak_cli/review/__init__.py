"""What `kosyak ask` finds in saved games."""
