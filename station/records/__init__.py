"""What the line leaves behind: every fruit, its pictures, recipe versions and reports."""
