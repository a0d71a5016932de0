"""Does syntax help machine translation on your data?"""
