"""A scripted AWS on loopback. Start with server.py; each service has a module of its own.

It follows botocore's service models and AWS's guides, and has never been compared with the real services.
"""
