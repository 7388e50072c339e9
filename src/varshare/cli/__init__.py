"""Arguments in, a rendered result out. No statistics."""
