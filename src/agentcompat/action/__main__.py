import sys

from agentcompat.action.job import main

sys.exit(main())
