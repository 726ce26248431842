"""What a report says around its lesions: who signed it, when its study was done, and what it advises."""
