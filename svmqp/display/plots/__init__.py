"""The pictures. `svmqp.plot` is their public face."""
