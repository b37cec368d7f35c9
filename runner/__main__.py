from sortie_node.main import main

main()
