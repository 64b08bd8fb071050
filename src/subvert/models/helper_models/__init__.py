"""The models that attacks and metrics bring along, such as sentence encoders and masked LMs."""
