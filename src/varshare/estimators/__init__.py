"""One module or subpackage per question, each with its own result type."""
