struct job { long size; };
long measure(void);
void start(struct job *), finish(struct job *), note(long);

void submit(struct job *job) {
  long tries = measure();
  note(tries);
  long size = measure();
  job->size = size;
  start(job);
  finish(job);
  note(0);
}
