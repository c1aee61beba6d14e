package io.pindown.driver.sim;

/** A test's hook into a simulated device, to make a step fail or wait. Tests implement it. */
@FunctionalInterface
public interface Faults {
  /**
   * Runs on the thread that is about to take a step, with no lock of the simulator held. For a
   * transfer that is a thread of the simulator's. It may block, and may close anything. An
   * exception fails the step, as if the kernel or the adapter had refused it.
   */
  void at(Step step);

  /** Where a simulated device calls the hook. Constants may be added. */
  enum Step {
    /** A registration is about to pin its pages. */
    PIN,
    /** A registration has pinned its pages and is about to get keys. */
    MAP,
    /** A registration has its keys and is about to return. */
    PUBLISH,
    /** A region is about to lose its keys. */
    DEREGISTER,
    /** A read, a write, a send or an atomic operation is about to move its bytes. */
    TRANSFER
  }
}
