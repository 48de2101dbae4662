"""The result folder, and what it stores."""
