from refiner.cli import main

main(prog_name="refiner")
