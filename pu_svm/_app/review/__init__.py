"""Reviewing a pile: verdicts, the ranking that learns from them, audits and when to stop."""
