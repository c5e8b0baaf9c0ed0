// Included before every file of the packages' build. Debian's libstdc++ would bind
// condition_variable::wait to GLIBCXX_3.4.30, which RHEL 9 lacks. This is the version that g++ 11
// declares.
__asm__(
    ".symver _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE, "
    "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");
