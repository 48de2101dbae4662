"""What all tasks share: any relaxation and any driver, run on the rows that a task gives.

It centres and scales the rows, drops the very far ones, sets the removal budget and the target,
runs the driver and issues the certificate. A task says only which rows to test.
"""
