"""Breaks a real cluster under load, and checks what happened against the promises."""
