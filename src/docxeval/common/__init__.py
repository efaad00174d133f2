"""What every other package uses: errors for users, files that are written whole, and seeded draws."""
