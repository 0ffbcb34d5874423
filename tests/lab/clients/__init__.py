"""Programs and tables that drive real SDKs."""
