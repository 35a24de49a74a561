"""What the machine offers a job: cores, memory, threads and a terminal."""
