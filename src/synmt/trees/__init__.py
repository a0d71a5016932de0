"""Phrase-structure trees and their bracketed forms."""
