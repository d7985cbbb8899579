"""The arithmetic of agreement and consensus. No Django here."""
