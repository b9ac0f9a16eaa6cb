"""The parts of a collection's owner. `refiner/service.py` shows how an event passes through them."""
