/** Pindown with every driver: the one module that an application has to require. */
module io.pindown.all {
  requires transitive io.pindown;
  requires transitive io.pindown.core;
  requires transitive io.pindown.messaging;
  // Named, so that jlink takes them in without --bind-services.
  requires io.pindown.driver.efa;
  requires io.pindown.driver.mlx5;
  requires io.pindown.driver.ehca;
  requires io.pindown.driver.mt23108;
  requires io.pindown.driver.mthca;
  requires io.pindown.driver.sim;
  requires io.pindown.driver.tcp;
  requires io.pindown.driver.verbs;
}
