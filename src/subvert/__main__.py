from subvert.cli import main

main()
