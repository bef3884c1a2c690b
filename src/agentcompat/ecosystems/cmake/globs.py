"""The C and C++ sources that count as tests."""

_SOURCE = "{c,cc,cpp,cxx,h,hpp}"
# CTest runs programs, and cannot say which sources they were made from.
TEST_SOURCES = (
    f"**/{{test,tests,unittest,unittests}}/**/*.{_SOURCE}",
    f"**/{{test,tests,test[_-]*,*[_.-]test,*[_-]tests,*_unittest}}.{_SOURCE}",
)
