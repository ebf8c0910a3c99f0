"""The engineer's bench: does a model deserve to run the line?"""
