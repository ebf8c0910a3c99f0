"""The operator's web pages, served from a process of their own."""
